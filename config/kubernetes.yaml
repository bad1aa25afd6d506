# nginx with tailsess as its sidecar (Kubernetes 1.29 or later). Build the image, push it to your own
# registry, put its name below, then: kubectl apply -f config/kubernetes.yaml
#
# A StatefulSet, so that a pod which is replaced finds its log, its open sessions and its spool again.
# Each replica sees only its own requests: for more than one, read docs/many-hosts.md.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
spec:
  serviceName: web
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # restartPolicy makes it a sidecar: it starts before nginx and stops after it.
        - name: tailsess
          image: registry.example.com/tailsess:0.1.0
          restartPolicy: Always
          env:
            - {name: TAILSESS_LOGS, value: /logs/access.log}
            - {name: TAILSESS_OUTPUT, value: /var/lib/tailsess/sessions.jsonl}
          # No readiness probe: trouble in the sidecar must not take the site out of service.
          livenessProbe:
            exec: {command: [tailsess-health, --alive]}
            initialDelaySeconds: 60
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: logs, mountPath: /logs, readOnly: true}
            - {name: state, mountPath: /var/lib/tailsess}
      containers:
        - name: nginx
          image: docker.io/library/nginx:stable
          # The image's own access.log is a link to stdout, so a second log goes to the shared volume.
          # The image has no logrotate: the loop keeps today's log and yesterday's.
          args:
            - sh
            - -c
            - |
              echo 'access_log /logs/access.log combined;' > /etc/nginx/conf.d/tailsess.conf
              while sleep 86400; do mv /logs/access.log /logs/access.log.1 && nginx -s reopen; done &
              exec /docker-entrypoint.sh nginx -g 'daemon off;'
          ports:
            - {name: http, containerPort: 80}
          volumeMounts:
            - {name: logs, mountPath: /logs}
  volumeClaimTemplates:
    - metadata: {name: logs}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: http}
