# The scaled-out service on one host. docs/operating.md says how to make the three secrets.
name: unmingle

x-unmingle: &unmingle
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    seaweedfs: {condition: service_healthy}

x-servers: &servers
  UNMINGLE_BROKER_URL: redis://redis:6379/0
  UNMINGLE_DATABASE_URL: postgresql://unmingle:${POSTGRES_PASSWORD:?add it to .env, made by openssl rand -hex 32}@postgres/unmingle
  UNMINGLE_STORAGE_URL: s3://unmingle:${S3_SECRET_KEY:?add it to .env, made by openssl rand -hex 32}@unmingle?endpoint=http://seaweedfs:8333

services:
  api:
    <<: *unmingle
    environment:
      <<: *servers
      UNMINGLE_API_KEYS: ${UNMINGLE_API_KEYS:?add it to .env as OWNER:SECRET, the secret made by openssl rand -hex 32}
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      start_period: 60s

  worker:
    <<: *unmingle
    command: worker
    environment:
      <<: *servers
      UNMINGLE_THREADS: ${UNMINGLE_THREADS:-1}
    volumes:
      - kernels:/kernels
    healthcheck:
      test: [CMD, unmingle, worker, --check]
      interval: 30s
      start_period: 60s

  redis:
    image: redis:7-alpine
    command: redis-server --appendonly yes
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:15-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: unmingle
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?add it to .env, made by openssl rand -hex 32}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, on which the server that initialises the database doesn't listen.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=unmingle]
      interval: 5s
      start_period: 30s

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    # Its other parts ask for no key, so they listen inside the container alone.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    restart: unless-stopped
    stop_grace_period: 60s
    environment:
      AWS_ACCESS_KEY_ID: unmingle
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?add it to .env, made by openssl rand -hex 32}
    volumes:
      - seaweedfs:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 30s

volumes:
  kernels:
  postgres:
  redis:
  seaweedfs:
