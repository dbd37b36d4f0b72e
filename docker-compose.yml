# One container on SQLite:          docker compose up
# API, workers and PostgreSQL:      docker compose --profile scaled up api worker

x-cartserve: &cartserve
  build: .
  restart: unless-stopped
  stop_grace_period: 20s

x-access: &access
  CARTSERVE_API_KEY: ${CARTSERVE_API_KEY:-}
  CARTSERVE_PREDICT_KEY: ${CARTSERVE_PREDICT_KEY:-}
  # Safe only because the ports below are published on 127.0.0.1. Set a key before you change that.
  CARTSERVE_ALLOW_NO_KEY: "true"

x-database: &database
  CARTSERVE_DATABASE_URL: postgresql://cartserve@postgres/cartserve
  # Outside the URL, a password may hold any character.
  PGPASSWORD: ${POSTGRES_PASSWORD:-cartserve}

x-scaled: &scaled
  <<: *cartserve
  profiles: [scaled]
  depends_on:
    postgres:
      condition: service_healthy

services:
  cartserve:
    <<: *cartserve
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

  api:
    <<: *scaled
    command: [serve, --host, 0.0.0.0, --no-worker]
    environment:
      <<: [*access, *database]
    ports: ["127.0.0.1:8001:8000"]

  worker:
    <<: *scaled
    command: [worker]
    environment: *database
    healthcheck:
      disable: true
    deploy:
      replicas: 2

  postgres:
    image: postgres:15
    profiles: [scaled]
    restart: unless-stopped
    environment:
      POSTGRES_USER: cartserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-cartserve}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cartserve]
      interval: 2s
      retries: 30
    volumes: ["postgres:/var/lib/postgresql/data"]

volumes:
  data:
  postgres:
