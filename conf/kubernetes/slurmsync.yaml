# slurmsync in the cluster, scaling a NodeSet. Apply role.yaml first. IMAGE is Slinky's sackd image
# of your Slurm release with slurmburst installed; the controller's service and the key's Secret are
# named as Slinky's chart names them for a release called slurm.
apiVersion: v1
kind: ConfigMap
metadata: {name: slurmburst}
data:
  cluster.yaml: |
    cluster: slurm
    paths: {log: /var/lib/slurmburst/log}
    clouds:
      here: {type: kubernetes, credentials: instance, namespace: slurm}
    slinky:
      - {nodeset: slurm-worker, partition: all, shape: {cpus: 16, memory: 64GiB}, max: 10}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: slurmsync}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: slurmsync}}
  template:
    metadata: {labels: {app.kubernetes.io/name: slurmsync}}
    spec:
      serviceAccountName: slurmburst
      containers:
        - name: slurmsync
          image: IMAGE
          env:
            - {name: SLURM_CONF, value: /run/slurm/conf/slurm.conf}
            - {name: SLURMBURST_CONFIG, value: /var/lib/slurmburst/config.yaml}
          command:
            - sh
            - -ec
            - |
              install -D -m 600 /key/slurm.key /etc/slurm/slurm.key
              sackd --conf-server slurm-controller:6817
              slurmburst generate /config/cluster.yaml --out /var/lib/slurmburst --slurm-conf /dev/null
              while sleep 15; do /usr/libexec/slurmburst/slurmsync || :; done
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: key, mountPath: /key}
            - {name: state, mountPath: /var/lib/slurmburst}
      volumes:
        - {name: config, configMap: {name: slurmburst}}
        - {name: key, secret: {secretName: slurm-auth-slurm}}
        - {name: state, emptyDir: {}}
