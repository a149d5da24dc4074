rule_files: [alerts.yml]
tests:
  - name: a healthy site, a logout and a short outage raise nothing
    interval: 1m
    input_series:
      - { series: 'up{job="signedin"}', values: 1 0 0 1+0x120 }
      - { series: 'signedin_state{site="notes",state="signed_out"}', values: 1+0x10 0+0x110 }
      - { series: 'signedin_state{site="wiki",state="logged_out"}', values: 1+0x120 }
      - { series: 'signedin_sign_in_budget_left{site="notes"}', values: 1 0+0x60 1+0x60 }
      - { series: 'signedin_sign_ins_total{site="notes",result="ok"}', values: 0 1+0x120 }
      - { series: 'signedin_checks_total{site="notes",result="unknown"}', values: 0+1x5 5+0x115 }
      - { series: 'signedin_checks_total{site="notes",result="alive"}', values: 0+0x10 1+0x50 2+0x60 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: [] }

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="signedin"}', values: 0+0x60 }
      - { series: 'signedin_state{site="notes",state="needs_login"}', values: 1+0x60 }
      - { series: 'signedin_state{site="wiki",state="signed_out"}', values: 1+0x60 }
      - { series: 'signedin_expiring{site="notes"}', values: 1+0x60 }
      - { series: 'signedin_sign_in_budget_left{site="wiki"}', values: 4-1x4 0+0x56 }
      - { series: 'signedin_sign_ins_total{site="wiki",result="ok"}', values: 0+1x4 4+0x56 }
      - { series: 'signedin_checks_total{site="notes",result="unknown"}', values: 0+1x60 }
      - { series: 'signedin_checks_total{site="notes",result="alive"}', values: 7+0x60 }
      - { series: 'signedin_fault{site="notes",part="sink"}', values: 1+0x60 }
    alert_rule_test:
      - alertname: SignedinDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, job: signedin }
            exp_annotations: { summary: "signedin does not answer, or refuses the metrics grant" }
      - alertname: SignedinNeedsLogin
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, site: notes, state: needs_login }
            exp_annotations: { summary: 'A person must run "signedin login notes"' }
      - alertname: SignedinSignedOut
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: critical, site: wiki, state: signed_out }
            exp_annotations: { summary: wiki has had no session for 15 minutes }
      - alertname: SignedinExpiring
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, site: notes }
            exp_annotations: { summary: 'The session ends soon; run "signedin login notes"' }
      - alertname: SignedinBudgetSpent
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, site: wiki }
            exp_annotations: { summary: "wiki keeps losing its session, and its sign-in budget is spent" }
      - alertname: SignedinChecksFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, site: notes, result: unknown }
            exp_annotations: { summary: notes gives no usable answer to checks }
      - alertname: SignedinFault
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, site: notes, part: sink }
            exp_annotations: { summary: 'The sink of notes is at fault; see "signedin status"' }
