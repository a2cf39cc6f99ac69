# Another app's container calls the model "tennis", with a key that can only predict.
services:
  plainfit:
    extends: { file: ../compose.yaml, service: plainfit }
    environment:
      PLAINFIT_PREDICT_KEY: ${PLAINFIT_PREDICT_KEY:?Set it to a long random string}

  app:
    image: curlimages/curl
    depends_on:
      plainfit: { condition: service_healthy }
    command:
      - http://plainfit:8000/api/v1/models/tennis/predict
      - --oauth2-bearer
      - ${PLAINFIT_PREDICT_KEY}
      - --json
      - '{"rows": [{"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}]}'

volumes:
  data:
