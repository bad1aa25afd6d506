# docker build -t tailsess .
# BASE is any Debian or Ubuntu image with Python 3.11 or later. EXTRAS may be kafka, geoip or kafka,geoip.
ARG BASE=docker.io/library/python:3.13-slim

FROM ${BASE} AS build
# The official Python images bring their own headers; a distribution's Python needs python3-dev.
RUN apt-get update \
 && apt-get install -y --no-install-recommends gcc libc6-dev \
    $([ "$(command -v python3)" != /usr/bin/python3 ] || echo python3-dev python3-venv)
RUN python3 -m venv /opt/tailsess
WORKDIR /source
COPY pyproject.toml setup.py README.md LICENSE ./
COPY tailsess tailsess
ARG EXTRAS=
RUN /opt/tailsess/bin/pip install --no-cache-dir ".${EXTRAS:+[$EXTRAS]}" \
 && /opt/tailsess/bin/tailsess --version | grep compiled

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin tailsess \
 && install -d -o tailsess -g tailsess -m 750 /var/lib/tailsess
COPY --from=build /opt/tailsess /opt/tailsess
COPY config/healthcheck.py /usr/local/bin/tailsess-health
# STATE_DIRECTORY and not TAILSESS_STATE_DIR, which would override a config file.
ENV PATH=/opt/tailsess/bin:/usr/local/bin:/usr/bin:/bin \
    STATE_DIRECTORY=/var/lib/tailsess \
    TAILSESS_LISTEN=127.0.0.1:9001
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /var/lib/tailsess
VOLUME /var/lib/tailsess
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["tailsess-health"]
ENTRYPOINT ["tailsess"]
CMD ["run"]
