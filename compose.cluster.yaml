# Web servers and workers that share no disk, behind a buffering proxy, and a Dask cluster over which
# each job is spread. See docs/reference/cluster.md.
x-plainfit: &plainfit
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 75s
  depends_on:
    database: { condition: service_healthy }
    queue: { condition: service_started }
    blobs: { condition: service_healthy }
  environment:
    PLAINFIT_ADMIN_KEY: ${PLAINFIT_ADMIN_KEY:?Set it to a long random string}
    PLAINFIT_PREDICT_KEY:
    PLAINFIT_TRUSTED_PROXIES: "1"
    PLAINFIT_DATABASE_URL: postgresql://plainfit:${STORE_PASSWORD:?Set it to random letters and digits}@database/plainfit
    PLAINFIT_QUEUE_URL: redis://queue
    PLAINFIT_STORAGE_URL: s3://plainfit/blobs
    PLAINFIT_DASK_URL: tcp://dask-scheduler:8786
    AWS_ENDPOINT_URL: http://blobs:8333
    AWS_ALLOW_HTTP: "true"
    AWS_ACCESS_KEY_ID: plainfit
    AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD}

# Dask runs whatever it is sent, so it has a network of its own, no published port and no secret.
x-dask: &dask
  build: .
  entrypoint: [dask]
  init: true
  restart: unless-stopped
  healthcheck: { disable: true }
  networks: [dask]

services:
  proxy:
    image: nginx:stable-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    volumes: [./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro]
    depends_on: [web]

  web:
    <<: *plainfit
    command: serve --trainers 0
    deploy: { replicas: 2 }

  worker:
    <<: *plainfit
    command: worker
    healthcheck: { disable: true }
    networks: [default, dask]
    deploy: { replicas: 2 }

  dask-scheduler:
    <<: *dask
    command: scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    environment:
      # It would drop a worker's copy of a table between two tasks that need it.
      DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START: "False"

  dask-worker:
    <<: *dask
    command: >-
      worker tcp://dask-scheduler:8786 --nthreads 1 --memory-limit 0 --no-dashboard
      --preload plainfit.jobs.cluster_task
    depends_on: [dask-scheduler]
    deploy: { replicas: 4 }

  database:
    image: postgres:17-alpine
    restart: unless-stopped
    environment: { POSTGRES_USER: plainfit, POSTGRES_PASSWORD: "${STORE_PASSWORD}" }
    volumes: [records:/var/lib/postgresql/data]
    healthcheck: { test: pg_isready -h 127.0.0.1 -U plainfit, interval: 3s, retries: 20 }

  queue:
    image: redis:7-alpine
    restart: unless-stopped

  blobs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -s3 -ip=blobs -ip.bind=0.0.0.0
    environment: { AWS_ACCESS_KEY_ID: plainfit, AWS_SECRET_ACCESS_KEY: "${STORE_PASSWORD}" }
    volumes: [blobs:/data]
    healthcheck:
      # Healthy once the bucket exists; the first check makes it.
      test: >-
        wget -qO- http://127.0.0.1:8888/buckets/plainfit/
        || wget -qO- --post-data= http://127.0.0.1:8888/buckets/plainfit/
      interval: 3s
      retries: 20

networks:
  dask: { internal: true }

volumes:
  records:
  blobs:
