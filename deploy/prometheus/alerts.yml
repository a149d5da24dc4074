# Prometheus alert rules for signedin. They expect the scrape job to be named "signedin".
groups:
  - name: signedin
    rules:
      - alert: SignedinDown
        expr: up{job="signedin"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: signedin does not answer, or refuses the metrics grant
      - alert: SignedinNeedsLogin
        expr: signedin_state{state="needs_login"} == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'A person must run "signedin login {{ $labels.site }}"'
      - alert: SignedinSignedOut
        expr: signedin_state{state="signed_out"} == 1
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.site }} has had no session for 15 minutes"
      - alert: SignedinExpiring
        expr: signedin_expiring == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The session ends soon; run "signedin login {{ $labels.site }}"'
      # One sign-in spends a budget of one, so it also takes several of them.
      - alert: SignedinBudgetSpent
        expr: signedin_sign_in_budget_left == 0 and ignoring (result) increase(signedin_sign_ins_total{result="ok"}[2h]) > 2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.site }} keeps losing its session, and its sign-in budget is spent"
      - alert: SignedinChecksFailing
        expr: >-
          increase(signedin_checks_total{result="unknown"}[1h]) > 0
          unless ignoring (result) increase(signedin_checks_total{result="alive"}[1h]) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.site }} gives no usable answer to checks"
      - alert: SignedinFault
        expr: signedin_fault == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The {{ $labels.part }} of {{ $labels.site }} is at fault; see "signedin status"'
