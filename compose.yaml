services:
  plainfit:
    build: .
    image: plainfit
    init: true
    restart: unless-stopped
    stop_grace_period: 75s
    ports: ["127.0.0.1:8000:8000"]
    volumes: [data:/data]
    environment: [PLAINFIT_ADMIN_KEY, PLAINFIT_PREDICT_KEY]

volumes:
  data:
