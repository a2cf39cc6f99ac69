# For `promtool test rules`. Each case lists every alert that is firing at a given time.
rule_files: [../../../deploy/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: One machine stops answering, another is not ready, and another program is down
    interval: 1m
    input_series:
      - { series: 'up{job="ml", instance="a"}', values: 1x10 0x20 }
      - { series: 'plainfit_ready{job="ml", instance="a"}', values: 1x10 stale }
      - { series: 'up{job="ml", instance="b"}', values: 1x30 }
      - { series: 'plainfit_ready{job="ml", instance="b"}', values: 1x10 0x20 }
      - { series: 'up{job="shop", instance="c"}', values: 0x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 10m, exp_samples: [] }
      - expr: &firing count by (alertname, instance, model) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="PlainfitDown", instance="a"}', value: 1 }
          - { labels: '{alertname="PlainfitNotReady", instance="b"}', value: 1 }

  - name: Nothing is scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{ labels: '{alertname="PlainfitAbsent"}', value: 1 }]

  - name: A machine that is ready, with every other trouble from the tenth minute
    interval: 1m
    input_series:
      - { series: 'plainfit_ready{instance="a"}', values: 1x60 }
      - { series: 'plainfit_requests_total{status="200"}', values: 0+100x60 }
      - { series: 'plainfit_requests_total{status="503"}', values: 0x10 0+10x50 }
      - { series: plainfit_queue_depth, values: 2x60 }
      - { series: plainfit_jobs_running, values: 1x10 0x50 }
      - { series: 'plainfit_column_drifted{model="m", column="x"}', values: 0x10 1x50 }
      - { series: 'plainfit_predictions_drifted{model="m"}', values: 0x10 1x50 }
      - { series: 'plainfit_log_dropped_rows{model="m"}', values: 0x10 5x50 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - { labels: '{alertname="PlainfitRequestsFail"}', value: 1 }
          - { labels: '{alertname="PlainfitJobsWait"}', value: 1 }
          - { labels: '{alertname="PlainfitColumnDrifted", model="m"}', value: 1 }
          - { labels: '{alertname="PlainfitPredictionsDrifted", model="m"}', value: 1 }
          - { labels: '{alertname="PlainfitLogDropsRows", model="m"}', value: 1 }
