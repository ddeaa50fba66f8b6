rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a deletion is stuck after 30 minutes, unless it is paused
    interval: 1m
    input_series:
      - series: safedelete_oldest_deletion_age_seconds{kind="Machine",step="server",reason="StepFailed"}
        values: 0+60x40
      - series: safedelete_oldest_deletion_age_seconds{kind="Machine",reason="Paused"}
        values: 0+60x40
    alert_rule_test:
      - {alertname: DeletionStuck, eval_time: 30m, exp_alerts: []}
      - alertname: DeletionStuck
        eval_time: 31m
        exp_alerts:
          - exp_labels: {kind: Machine, step: server, reason: StepFailed}
            exp_annotations: {summary: "A Machine has been deleting for 30 minutes: StepFailed server"}

  - name: the first increment fires for an hour, and so does a later one
    interval: 1m
    input_series:
      - series: safedelete_abandoned_total{kind="Machine",step="server",cause="abandon"}
        values: _x10 1x189 2x100
      - series: safedelete_abandoned_total{kind="Machine",step="server",cause="retain"}
        values: _x10 1x189 2x100
    alert_rule_test:
      - {alertname: ResourcesAbandoned, eval_time: 5m, exp_alerts: []}
      - alertname: ResourcesAbandoned
        eval_time: 11m
        exp_alerts: &abandoned
          - exp_labels: {kind: Machine, step: server, cause: abandon}
            exp_annotations: {summary: "Step server of a Machine was given up, and may still be billed"}
      - {alertname: ResourcesAbandoned, eval_time: 75m, exp_alerts: []}
      - {alertname: ResourcesAbandoned, eval_time: 205m, exp_alerts: *abandoned}
      - {alertname: ResourcesAbandoned, eval_time: 270m, exp_alerts: []}

  - name: a missed scrape does not fire an hour later
    interval: 1m
    input_series:
      - series: safedelete_abandoned_total{kind="Machine",step="server",cause="abandon"}
        values: 1x99 stale 1x100
    alert_rule_test:
      - {alertname: ResourcesAbandoned, eval_time: 159m, exp_alerts: []}
      - {alertname: ResourcesAbandoned, eval_time: 160m, exp_alerts: []}
      - {alertname: ResourcesAbandoned, eval_time: 161m, exp_alerts: []}
  - name: a leftover fires after 30 minutes and until it is gone, unless it is retained
    interval: 1m
    input_series:
      - series: safedelete_leftover_resources{scanner="servers",state="unclaimed"}
        values: 2x40 0x20
      - series: safedelete_leftover_resources{scanner="volumes",state="retained"}
        values: 1x60
    alert_rule_test:
      - {alertname: ResourcesLeftOver, eval_time: 29m, exp_alerts: []}
      - alertname: ResourcesLeftOver
        eval_time: 31m
        exp_alerts:
          - exp_labels: {scanner: servers}
            exp_annotations: {summary: "No object claims 2 of the resources that the scanner servers lists"}
      - {alertname: ResourcesLeftOver, eval_time: 42m, exp_alerts: []}
  - name: a scanner fires if none of its scans is done
    interval: 1m
    input_series:
      - {series: 'safedelete_leftover_scans_total{scanner="servers",result="paused"}', values: 0+1x90}
      - {series: 'safedelete_leftover_scans_total{scanner="volumes",result="failed"}', values: 0+1x90}
      - {series: 'safedelete_leftover_scans_total{scanner="volumes",result="done"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: LeftoversNotScanned, eval_time: 30m, exp_alerts: []}
      - alertname: LeftoversNotScanned
        eval_time: 70m
        exp_alerts:
          - exp_labels: {scanner: servers}
            exp_annotations: {summary: "Every scan of the scanner servers has been void for hours"}
