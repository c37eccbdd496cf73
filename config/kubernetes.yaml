# Weft on two SR-IOV virtual functions. This has not been run on a cluster.
# doc/deployment.md lists what the cluster must offer, and how to make the image.
apiVersion: v1
kind: ConfigMap
metadata:
  name: weft
data:
  weft.conf: |
    port add wan PCIDEVICE_EXAMPLE_COM_WAN
    port add lan PCIDEVICE_EXAMPLE_COM_LAN
    address add 198.18.0.2/30 dev wan
    address add 198.19.0.1/24 dev lan
    route add default via 198.18.0.1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weft
spec:
  replicas: 1
  strategy:
    type: Recreate # two routers must not hold the same addresses
  selector:
    matchLabels: {app: weft}
  template:
    metadata:
      labels: {app: weft}
    spec:
      containers:
        - name: weft
          image: weft:0.1.0
          # Without -l there is a worker on each CPU of the container's cpuset.
          command: [weft-l3fwd, -f, /etc/weft/weft.conf]
          # The control socket opens once the ports have started.
          readinessProbe:
            exec:
              command: [weftctl, port, show]
          securityContext:
            capabilities:
              add: [IPC_LOCK]
          # With limits alone and whole CPUs, the static CPU manager gives it cores of its own.
          resources:
            limits:
              cpu: 2
              memory: 1Gi
              hugepages-2Mi: 1Gi
              example.com/wan: 1
              example.com/lan: 1
          volumeMounts:
            - {name: config, mountPath: /etc/weft}
            - {name: hugepages, mountPath: /dev/hugepages}
      volumes:
        - {name: config, configMap: {name: weft}}
        - {name: hugepages, emptyDir: {medium: HugePages}}
