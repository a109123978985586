blueprint.yaml: |
  mortise: 1
  resources:
    box: { type: instance, count: 3, with: { image: debian-12 } }
    etcd:
      type: script
      on: box
      with:
        start: { inline: "etcd &" }
        env:
          ETCD_INITIAL_ADVERTISE_PEER_URLS: http://localhost:2380
target: local
mend: { localhost: "${{ box[index].private_ip }}" }
