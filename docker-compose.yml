name: unmingle

x-unmingle: &unmingle
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - data:/data
  depends_on:
    redis:
      condition: service_healthy

x-broker: &broker
  UNMINGLE_BROKER_URL: redis://redis:6379/0

services:
  api:
    <<: *unmingle
    environment:
      <<: *broker
      # True only while the port below is published on 127.0.0.1: there is no authentication.
      UNMINGLE_PUBLISHED_ON_LOOPBACK: "true"
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      start_period: 30s

  worker:
    <<: *unmingle
    command: worker
    environment: *broker
    healthcheck:
      test: [CMD, unmingle, worker, --check]
      interval: 30s
      start_period: 30s

  redis:
    image: redis:7-alpine
    command: redis-server --appendonly yes
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  redis:
