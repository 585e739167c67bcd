rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'anamnesis_cost_with_dollars_total{team="loses",mode="on"}', values: 0+2x120}
      - {series: 'anamnesis_cost_without_dollars_total{team="loses",mode="on"}', values: 0+1x120}
      - {series: 'anamnesis_cost_with_dollars_total{team="saves",mode="on"}', values: 0+1x120}
      - {series: 'anamnesis_cost_without_dollars_total{team="saves",mode="on"}', values: 0+2x120}
      - {series: 'anamnesis_requests_total{team="saves",action="cut"}', values: 0+1000x120}
      - {series: 'anamnesis_fallbacks_total{team="saves",cause="store"}', values: 0+50x120}
      - {series: 'anamnesis_fallbacks_total{team="saves",cause="error"}', values: 0+1x120}
    alert_rule_test:
      - eval_time: 2h
        alertname: AnamnesisLosesMoney
        exp_alerts:
          - exp_labels: {team: loses, severity: warning}
            exp_annotations:
              summary: Team loses pays over 5% more for input than it would without anamnesis.
      - eval_time: 2h
        alertname: AnamnesisFallsBack
        exp_alerts:
          - exp_labels: {cause: store, severity: warning}
            exp_annotations:
              summary: Over 1% of requests fall back, with the cause "store".
