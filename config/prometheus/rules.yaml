groups:
  - name: safedelete
    rules:
      - alert: DeletionStuck
        expr: max by (kind, step, reason) (safedelete_oldest_deletion_age_seconds{reason!="Paused"}) > 1800
        annotations:
          summary: "A {{ $labels.kind }} has been deleting for 30 minutes: {{ $labels.reason }} {{ $labels.step }}"
      - alert: ResourcesAbandoned
        # The second half catches a series' first increment, which increase() cannot see.
        # It looks at 15 minutes of samples, so that one missed scrape does not make a series look new.
        expr: >
          increase(safedelete_abandoned_total{cause!="retain"}[1h]) > 0
          or (safedelete_abandoned_total{cause!="retain"} unless last_over_time(safedelete_abandoned_total[15m] offset 1h))
        annotations:
          summary: "Step {{ $labels.step }} of a {{ $labels.kind }} was given up, and may still be billed"
      - alert: ResourcesLeftOver
        # A restore that is under way has resources before it has their objects.
        for: 30m
        expr: max by (scanner) (safedelete_leftover_resources{state="unclaimed"}) > 0
        annotations:
          summary: "No object claims {{ $value }} of the resources that the scanner {{ $labels.scanner }} lists"
      - alert: LeftoversNotScanned
        expr: >
          sum by (scanner) (increase(safedelete_leftover_scans_total{result!="done"}[6h])) > 0
          unless sum by (scanner) (increase(safedelete_leftover_scans_total{result="done"}[6h])) > 0
        for: 1h
        annotations:
          summary: "Every scan of the scanner {{ $labels.scanner }} has been void for hours"
