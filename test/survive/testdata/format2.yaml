# Objects as commit dbadecc stored them on a real API server, less their managedFields. Never edit them.
metadata:
  annotations:
    safedelete/account: sha256:9af211329b2fc82e5efe906062c73008
    safedelete/create: '{"version":1,"object":"created","namespace":"test-465cs","kind":"Widget.test.example.com","token":"690041dc-0c29-4332-a767-396a551ca994","resources":{"server":{"started":"2026-12-30T07:56:25.286966313Z"}}}'
  creationTimestamp: "2026-12-30T07:56:02Z"
  finalizers:
  - example.com/ours
  generation: 1
  name: created
  namespace: test-465cs
  resourceVersion: "222"
  uid: 1a8cef8f-1cfb-4d62-9d56-65ba7a5cdc8e
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: |-
      version=1 uid=1a8cef8f-1cfb-4d62-9d56-65ba7a5cdc8e
      safedelete/create={"version":1,"object":"created","namespace":"test-465cs","kind":"Widget.test.example.com","token":"690041dc-0c29-4332-a767-396a551ca994","resources":{"server":{"started":"2026-12-30T07:56:25.286966313Z"}}}
      safedelete/account=sha256:9af211329b2fc82e5efe906062c73008
      safedelete/progress=
    reason: Copied
    status: "True"
    type: RecordsCopied
---
metadata:
  creationTimestamp: "2026-12-30T07:56:02Z"
  finalizers:
  - example.com/ours
  generation: 1
  name: wiped
  namespace: test-465cs
  resourceVersion: "229"
  uid: dd2100bf-c7c7-4f44-81f0-e8fc3ed730d3
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: |-
      version=1 uid=dd2100bf-c7c7-4f44-81f0-e8fc3ed730d3
      safedelete/create={"version":1,"object":"wiped","namespace":"test-465cs","kind":"Widget.test.example.com","token":"27629bf5-210b-4d34-a5d4-6827e5490763","resources":{"server":{"started":"2026-12-30T07:56:55.286966313Z"}}}
      safedelete/account=sha256:9af211329b2fc82e5efe906062c73008
      safedelete/progress=
    reason: Copied
    status: "True"
    type: RecordsCopied
---
metadata:
  annotations:
    safedelete/account: none
    safedelete/create: none
  creationTimestamp: "2026-12-30T07:56:02Z"
  finalizers:
  - example.com/ours
  generation: 1
  name: reset
  namespace: test-465cs
  resourceVersion: "237"
  uid: 06e042d1-b75a-460b-a991-9ecf20d58db8
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: |-
      version=1 uid=06e042d1-b75a-460b-a991-9ecf20d58db8
      safedelete/create=none
      safedelete/account=none
      safedelete/progress=
    reason: Copied
    status: "True"
    type: RecordsCopied
---
metadata:
  annotations:
    safedelete/account: sha256:9af211329b2fc82e5efe906062c73008
    safedelete/create: '{"version":1,"object":"draining","namespace":"test-465cs","kind":"Widget.test.example.com","token":"dce9876f-d205-411d-bcf0-dc9b7c5c0b8c","resources":{"server":{"started":"2026-12-30T07:57:55.286966313Z"}}}'
    safedelete/progress: '{"version":1,"uid":"926ee6b8-5757-41d9-ab97-28387d41943d","finalizers":{"example.com/ours":{"done":["drain"],"blocked":{"detach":"2026-12-30T07:57:55.286966313Z"}}}}'
  creationTimestamp: "2026-12-30T07:56:02Z"
  deletionGracePeriodSeconds: 0
  deletionTimestamp: "2026-12-30T07:56:02Z"
  finalizers:
  - example.com/ours
  generation: 2
  name: draining
  namespace: test-465cs
  resourceVersion: "248"
  uid: 926ee6b8-5757-41d9-ab97-28387d41943d
spec: {}
status:
  conditions:
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: |-
      version=1 uid=926ee6b8-5757-41d9-ab97-28387d41943d
      safedelete/create={"version":1,"object":"draining","namespace":"test-465cs","kind":"Widget.test.example.com","token":"dce9876f-d205-411d-bcf0-dc9b7c5c0b8c","resources":{"server":{"started":"2026-12-30T07:57:55.286966313Z"}}}
      safedelete/account=sha256:9af211329b2fc82e5efe906062c73008
      safedelete/progress={"version":1,"uid":"926ee6b8-5757-41d9-ab97-28387d41943d","finalizers":{"example.com/ours":{"done":["drain"],"blocked":{"detach":"2026-12-30T07:57:55.286966313Z"}}}}
    reason: Copied
    status: "True"
    type: RecordsCopied
  - lastTransitionTime: "2026-12-30T07:56:02Z"
    message: 'step "detach": InUse (DependencyViolation)'
    observedGeneration: 2
    reason: Waiting
    status: "True"
    type: Deleting
