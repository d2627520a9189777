# Two replicas behind HAProxy, for trying a fleet on one machine. There is no TLS and no
# authentication, so ports are published on loopback only.
name: demilog

x-replica: &replica
  image: ${DEMILOG_IMAGE:-demilog:0.1.0}
  pull_policy: never
  command:
    - --listen=0.0.0.0:50051
    - --metrics-listen=0.0.0.0:9464
    - --insecure
    - --device=auto
    - --device-memory=${DEMILOG_DEVICE_MEMORY:-4Gi}
    - --grace-seconds=20
  environment:
    DEMILOG_STORE: postgresql://demilog@postgres:5432/demilog
    PGPASSWORD: &password ${DEMILOG_DATABASE_PASSWORD:?choose a password for PostgreSQL}
  depends_on:
    postgres:
      condition: service_healthy
  healthcheck:
    test: [CMD, demilog, status]
    interval: 5s
    start_period: 10m
  stop_grace_period: 25s
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:18}
    environment:
      POSTGRES_USER: demilog
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP: while the image sets the database up, it listens on a socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=demilog]
      interval: 2s
      start_period: 1m
    restart: unless-stopped

  replica-1: *replica
  replica-2: *replica

  haproxy:
    image: ${HAPROXY_IMAGE:-haproxy:2.6}
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    ports:
      - 127.0.0.1:50051:50051
    depends_on: [replica-1, replica-2]
    restart: unless-stopped

  prometheus:
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

volumes:
  postgres:
  prometheus:
