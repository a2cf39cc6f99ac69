# Alert rules for Prometheus. Name this file under `rule_files` in prometheus.yml.
# Every machine reports the same figures on drift, so `max by` leaves one alert and not several.
groups:
  - name: plainfit-models
    rules:
      - alert: PlainfitColumnDrifted
        expr: max by (model, version, column) (plainfit_column_drifted) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: >-
            In the last 24 hours, {{ $labels.column }} is unlike the training rows of
            {{ $labels.model }}@{{ $labels.version }}.
          description: >-
            GET /api/v1/models/{{ $labels.model }}@{{ $labels.version }}/monitoring shows how it moved.

      - alert: PlainfitPredictionsDrifted
        expr: max by (model, version) (plainfit_predictions_drifted) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: >-
            In the last 24 hours, the answers of {{ $labels.model }}@{{ $labels.version }} are unlike
            those at training.

      - alert: PlainfitLogDropsRows
        expr: max by (model, version) (plainfit_log_dropped_rows) > 0
        labels: { severity: warning }
        annotations:
          summary: >-
            The log of {{ $labels.model }}@{{ $labels.version }} dropped {{ $value }} rows in the last
            24 hours, because its store was full or slow.

  - name: plainfit-service
    rules:
      # A target is plainfit's if it has reported plainfit_ready, whatever its job is called.
      - alert: PlainfitDown
        expr: up == 0 and on (job, instance) last_over_time(plainfit_ready[7d])
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: PlainfitAbsent
        expr: absent(plainfit_ready)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No plainfit is being scraped.

      - alert: PlainfitNotReady
        expr: plainfit_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is not ready. GET /health/ready names what is at fault."

      - alert: PlainfitRequestsFail
        expr: >-
          sum(rate(plainfit_requests_total{status=~"5.."}[5m]))
          / sum(rate(plainfit_requests_total[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: More than 1% of requests fail. GET /health/ready names a store that is at fault.

      - alert: PlainfitJobsWait
        expr: max(plainfit_queue_depth) > 0 and max(plainfit_jobs_running) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Jobs are queued and none is running, so no trainer is at work.
