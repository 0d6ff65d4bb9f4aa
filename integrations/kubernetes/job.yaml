# One pod for each prompt. Set the image, the repository and the prompts, then:
#
#   kubectl create secret generic belay-keys --from-literal=DEEPSEEK_API_KEY=...
#   kubectl apply -f job.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: belay-tasks
data:
  0.txt: Make the failing tests pass.
  1.txt: Add type annotations to the public functions.
  2.txt: Fix the broken links in the README.
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: belay-state
spec:
  # The file system must support locks and fsync.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: belay
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 3
  # A session has one writer, so wait until the old pod is gone.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # Bad usage or config would only fail again.
      - action: FailIndex
        onExitCodes:
          containerName: belay
          operator: In
          values: [2]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: belay
          image: registry.example.org/belay:0.1.0
          command: [tini, --, belay-job]
          # The pod is the boundary here: commands reach all that it reaches.
          args: [--json, --mode, bypass, --sandbox, "off"]
          env:
            - { name: REPOSITORY, value: "https://git.example.org/project.git" }
            - { name: TASKS, value: /tasks }
            - { name: STATE, value: /state }
          envFrom:
            - secretRef:
                name: belay-keys
          volumeMounts:
            - { name: tasks, mountPath: /tasks, readOnly: true }
            - { name: state, mountPath: /state }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      volumes:
        - name: tasks
          configMap:
            name: belay-tasks
        - name: state
          persistentVolumeClaim:
            claimName: belay-state
