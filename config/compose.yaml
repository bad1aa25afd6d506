# nginx with tailsess beside it. From the clone:
#   docker compose -f config/compose.yaml up --build -d
#   curl http://localhost:8080/
#   docker compose -f config/compose.yaml exec tailsess tail -F /var/lib/tailsess/sessions.jsonl
name: tailsess

services:
  nginx:
    image: docker.io/library/nginx:stable
    # The image's own access.log is a link to stdout, so a second log goes to the shared volume.
    # The image has no logrotate: the loop keeps today's log and yesterday's.
    command:
      - sh
      - -c
      - |
        echo 'access_log /logs/access.log combined;' > /etc/nginx/conf.d/tailsess.conf
        while sleep 86400; do mv /logs/access.log /logs/access.log.1 && nginx -s reopen; done &
        exec /docker-entrypoint.sh nginx -g 'daemon off;'
    ports:
      - 127.0.0.1:8080:80
    volumes:
      - logs:/logs
    restart: unless-stopped

  tailsess:
    build: ..
    image: localhost/tailsess
    pull_policy: build
    environment:
      TAILSESS_LOGS: /logs/access.log
      TAILSESS_OUTPUT: /var/lib/tailsess/sessions.jsonl
      TAILSESS_TIMEOUT: 30m
    volumes:
      - logs:/logs:ro
      - state:/var/lib/tailsess
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  logs:
  state:
