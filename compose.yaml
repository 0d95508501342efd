# Three replicas behind nginx: docker compose up --build
x-replica: &replica
  build: .
  restart: unless-stopped
  cpus: 2
  mem_limit: 4g
  read_only: true
  tmpfs: [/tmp]
  volumes:
    # A mount cannot be conditional. Without a course, ./deploy is mounted and never read.
    - type: bind
      source: ${ENSEMBLE_COURSE:-./deploy}
      target: /course
      read_only: true

# One line for each field of `Settings` in ensemble_core/config.py. Empty selects the default.
x-settings: &settings
  ENSEMBLE_COURSE: ${ENSEMBLE_COURSE:+/course}
  ENSEMBLE_MAX_FILE_MB: ${ENSEMBLE_MAX_FILE_MB:-}
  ENSEMBLE_MAX_UNPACKED_MB: ${ENSEMBLE_MAX_UNPACKED_MB:-}
  ENSEMBLE_MAX_ROWS: ${ENSEMBLE_MAX_ROWS:-}
  ENSEMBLE_MAX_COLUMNS: ${ENSEMBLE_MAX_COLUMNS:-}
  ENSEMBLE_SAMPLE_ROWS: ${ENSEMBLE_SAMPLE_ROWS:-}
  ENSEMBLE_PASSCODE: ${ENSEMBLE_PASSCODE:-}
  ENSEMBLE_AWAY_MINUTES: ${ENSEMBLE_AWAY_MINUTES:-}
  ENSEMBLE_MEMORY_MB: ${ENSEMBLE_MEMORY_MB:-}
  ENSEMBLE_CACHE_MB: ${ENSEMBLE_CACHE_MB:-}
  ENSEMBLE_WORKERS: ${ENSEMBLE_WORKERS:-}
  ENSEMBLE_FIT_SECONDS: ${ENSEMBLE_FIT_SECONDS:-}
  ENSEMBLE_FIT_MEMORY_MB: ${ENSEMBLE_FIT_MEMORY_MB:-}
  ENSEMBLE_DASK_SCHEDULER: ${ENSEMBLE_DASK_SCHEDULER:-}
  STREAMLIT_SERVER_BASE_URL_PATH: ${STREAMLIT_SERVER_BASE_URL_PATH:-}

services:
  replica1:
    <<: *replica
    environment: { <<: *settings, STREAMLIT_SERVER_PORT: 8511 }
  replica2:
    <<: *replica
    environment: { <<: *settings, STREAMLIT_SERVER_PORT: 8512 }
  replica3:
    <<: *replica
    environment: { <<: *settings, STREAMLIT_SERVER_PORT: 8513 }
  proxy:
    image: nginx:1.28.0-alpine
    restart: unless-stopped
    ports: ["8501:8501"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    depends_on:
      replica1: { condition: service_healthy }
      replica2: { condition: service_healthy }
      replica3: { condition: service_healthy }
