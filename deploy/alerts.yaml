# Prometheus rules. Check them with: promtool test rules deploy/alerts.test.yaml
groups:
  - name: anamnesis
    rules:
      - alert: AnamnesisLosesMoney
        expr: |
          sum by (team) (increase(anamnesis_cost_with_dollars_total{mode="on"}[6h]))
          > 1 + 1.05 * sum by (team) (increase(anamnesis_cost_without_dollars_total{mode="on"}[6h]))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Team {{ $labels.team }} pays over 5% more for input than it would without anamnesis.
      - alert: AnamnesisFallsBack
        expr: |
          sum by (cause) (increase(anamnesis_fallbacks_total[10m]))
          > 0.01 * scalar(sum(increase(anamnesis_requests_total[10m])))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of requests fall back, with the cause "{{ $labels.cause }}".
