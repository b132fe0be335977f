# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
---
name: shca
protocol: genetlink-legacy  # only this schema has uns-admin-perm and lets us keep the C names
uapi-header: rdma/shca_netlink.h

doc: |
  Settings, statistics, diagnostics and InfiniBand fabrics of the shca software RDMA adapter.

  A caller sees the devices that have their interface or an address in its network namespace.
  Of those it sees only the addresses, QPs and packets in that namespace, but the counters of
  the whole device. An operation with uns-admin-perm also needs CAP_NET_ADMIN over the namespace
  of the device's interface, and "admin" below means a caller who has that.

  Each request names its subject in dev, and a dump that names none covers all. A node that is
  not an RDMA device is in the namespace where it was added. "NAME/N" names port N of an
  InfiniBand node, and as the subject of a capture or a fault it stands for the cable at that
  port. For a device with two ports, a dump has a message for each port, or else their sum.

kernel-family:
  headers: [compat/compat.h]

definitions:
  - {name: max-name-len, type: const, value: 63, scope: kernel}
  - {name: max-ports, type: const, value: 254}
  - {name: max-switch-name, type: const, value: 59}
  - {name: max-description, type: const, value: 64}
  - {name: max-vports, type: const, value: 32}
  - {name: max-share, type: const, value: 1000}
  - {name: max-cable-delay, type: const, value: 1000000}
  - {name: max-delay, type: const, value: 10000000}
  - {name: share-all, type: const, value: 1000000000}
  - {name: lowest-rate, type: const, value: 100000}
  - {name: highest-rate, type: const, value: 1000000000000}
  - {name: min-bits-per-error, type: const, value: 100}
  - {name: max-bits-per-error, type: const, value: 1000000000000000}
  - {name: qpt-rd, type: const, value: 254}
  - {name: qpt-eec, type: const, value: 255}
  -
    name: setting
    type: enum
    name-prefix: shca-
    doc: A switch that may also follow the module's parameter.
    entries: ["off", "on", default]
  -
    name: direction
    type: enum
    name-prefix: shca-
    entries: [tx, rx]
  -
    name: framing
    type: enum
    doc: how RoCEv2 packets are handed to the interface
    entries:
      - {name: learned, doc: the fastest way that the peer is known to take}
      - {name: plain, doc: "one at a time, with a UDP checksum of 0"}
      - {name: checksums, doc: "one at a time, with UDP checksums"}
      - {name: gso, doc: "many in one skb, with UDP checksums"}
  -
    name: trait
    type: enum
    doc: what traffic has shown of a RoCEv2 peer, or of the path to it
    entries:
      - {name: is-shca, doc: its answer to a trial says that it is an shca}
      - {name: takes-checksums, doc: packets with a UDP checksum arrive}
      - {name: takes-gso, doc: the segments of a GSO skb arrive}
      - {name: loses-gso, doc: "they do not, though lone packets with a checksum do"}
      - {name: sends-cnps, doc: it answers a congestion mark with a CNP}
      - {name: sends-no-cnps, doc: it does not}
      - {name: answers-short-reads, doc: it answers a repeated READ that ends early}
      - {name: ignores-short-reads, doc: it does not}
      - {name: zero-credits, doc: it takes SENDs though it always announces 0 credits}
      - {name: outruns-us, doc: it has sent faster than this host could receive}
  -
    name: speed
    type: enum
    name-prefix: shca-
    entries: [sdr, ddr, qdr, fdr, edr, hdr, ndr, xdr]
  -
    name: fec
    type: enum
    doc: the forward error correction of a cable
    entries:
      - {name: none, doc: none}
      - {name: firecode, doc: Fire code}
      - {name: rs, doc: "Reed-Solomon (528, 514)"}
      - {name: rs544, doc: "Reed-Solomon (544, 514)"}
  -
    name: node-kind
    type: enum
    name-prefix: shca-node-
    doc: the kinds of InfiniBand node
    entries:
      - {name: switch, doc: a switch}
      - {name: device, doc: an adapter of one or two ports that is an RDMA device}
      - {name: host, doc: an adapter that only answers MADs}
      - {name: router, doc: a router}
  -
    name: cause
    type: enum
    doc: why a QP went to Error
    entries:
      - {name: none, doc: it has not}
      - {name: owner, doc: its owner modified it}
      - {name: send, doc: a send request failed with the status}
      - {name: receive, doc: a receive request failed with the status}
      - {name: peer-invalid, doc: it refused an invalid request of its peer}
      - {name: peer-access, doc: it refused its peer access to memory}
      - {name: cq-overrun, doc: one of its CQs overran}
      - {name: srq, doc: its SRQ held an invalid request}
      - {name: qp-fatal, doc: it had a fatal error}
      - {name: device-fatal, doc: its device had a fatal error}
      - {name: mismatch, doc: a VERIFY from its peer found another hash}
  -
    name: injection
    type: enum
    name-prefix: shca-inject-
    render-max: true
    enum-cnt-name: shca-num-injections
    doc: the kinds of fault. Those up to port-down are rules that stay. The rest happen once.
    entries:
      - {name: none, doc: not valid}
      - {name: drop, doc: lose packets}
      - {name: corrupt, doc: spoil the ICRC of packets}
      - {name: duplicate, doc: deliver packets twice}
      - {name: reorder, doc: let the next packet overtake}
      - {name: delay, doc: hold packets back. It needs a delay.}
      - {name: rnr, doc: answer requests with an RNR NAK. It takes no directions.}
      - {name: nak, doc: answer requests with a NAK. It needs a nak and takes no directions.}
      - {name: completion, doc: fail work requests. It needs a status.}
      - {name: port-down, doc: hold the port down. It takes no other attribute.}
      - {name: qp-fatal, doc: fail a QP or all QPs. It takes only a qpn.}
      - {name: cq-overrun, doc: overrun the CQs of a QP or of all QPs. It takes only a qpn.}
      - {name: device-fatal, doc: fail the device. It takes no other attribute.}

attribute-sets:
  -
    name: shca
    name-prefix: shca-a-
    enum-name: shca-attribute
    attr-cnt-name: shca-num-attributes
    attributes:
      - {name: pad, type: pad}
      - {name: dev, type: string, checks: {max-len: max-name-len}, doc: The subject.}
      - name: netdev
        type: string
        checks: {max-len: 15}
        doc: An interface. It is absent from a reply if it is in another namespace.
      - {name: roce-v1, type: u8, doc: Boolean.}
      - {name: active, type: u8, doc: Boolean.}
      - {name: mtu, type: u32, doc: In bytes of payload.}
      - {name: bursts, type: u8, enum: setting, doc: A reply never has the default.}
      - {name: answers, type: u8, checks: {max: 1}, doc: Whether it answers echo requests.}
      - {name: pkeys, type: binary, sub-type: u16, checks: {min-len: 2}, doc: Up to 16 P_Keys.}
      - {name: gid, type: nest, nested-attributes: gid, multi-attr: true}
      - {name: gid-index, type: u32, checks: {max: 255}}
      - {name: address, type: binary, display-hint: ipv6, checks: {exact-len: 16}, doc: A GID.}

      - {name: counter, type: nest, nested-attributes: counter, multi-attr: true}
      - {name: name, type: string}
      - {name: value, type: u64}
      - {name: age, type: u64, doc: In milliseconds.}

      - {name: qpn, type: u32, checks: {min: 1}}
      - {name: qp-type, type: u8, doc: "An enum ib_qp_type, SHCA_QPT_RD or SHCA_QPT_EEC."}
      - {name: qp-state, type: u8, doc: An enum ib_qp_state.}
      - {name: pid, type: u32, doc: It is absent for a QP of the kernel.}
      - {name: owner, type: string, doc: The name of a program or a module.}
      - {name: peer, type: binary, display-hint: ipv6, checks: {exact-len: 16}, doc: A GID.}
      - {name: peer-qpn, type: u32}
      - {name: pkey, type: u32}
      - {name: qkey, type: u32, doc: Only for an admin.}
      - {name: next-psn, type: u32}
      - {name: acked-psn, type: u32, doc: The first PSN that is not acknowledged.}
      - {name: expected-psn, type: u32}
      - {name: window, type: u32, doc: "The congestion window, in packets."}
      - {name: round-trip, type: u64, doc: "The smoothed RTT, in nanoseconds."}
      - {name: retries, type: u32, doc: Those used since the last progress.}
      - {name: retry-limit, type: u32}
      - {name: tx-packets, type: u64}
      - {name: tx-bytes, type: u64, doc: "For a QP, of payload."}
      - {name: rx-packets, type: u64}
      - {name: rx-bytes, type: u64, doc: "For a QP, of payload."}
      - {name: retransmitted, type: u64}
      - {name: rnr-sent, type: u64}
      - {name: rnr-received, type: u64}

      - {name: failure, type: nest, nested-attributes: failure}
      - {name: cause, type: u8, enum: cause}
      - {name: status, type: u8, checks: {min: 1, max: 21}, doc: An enum ib_wc_status.}
      - {name: injected, type: u8, doc: Boolean.}
      - {name: rkey, type: u32}
      - {name: va, type: u64}
      - {name: length, type: u32, checks: {min: 16, max: 4096}, doc: In bytes.}

      - {name: sequence, type: u32}
      - {name: time, type: u64, doc: "In nanoseconds: since 1970 for a frame, or else monotonic."}
      - {name: tos, type: u8, doc: "DSCP and ECN. In an answer, as the request arrived."}
      - {name: tos-back, type: u8, doc: As the answer arrived. It leaves with the request's.}
      - {name: pkey-matches, type: u8, doc: Whether the peer has a match for our first P_Key.}
      - {name: data, type: binary, doc: "An Ethernet frame, or a packet from LRH through VCRC."}
      - {name: lost, type: u64, doc: The frames for which the socket had no room.}

      - {name: kind, type: u8, enum: injection, checks: {min: 1}}
      - name: directions
        type: u8
        checks: {min: 1, max: 3}
        doc: A bit for each enum shca_direction.
      - name: operations
        type: u32
        checks: {min: 1}
        doc: A bit for each value of the low five bits of an opcode.
      - {name: share, type: u32, checks: {min: 1}, doc: In parts of SHCA_SHARE_ALL.}
      - {name: every, type: u32, checks: {min: 1}, doc: A period. It excludes a share.}
      - {name: limit, type: u64, checks: {min: 1}, doc: How often the rule strikes at most.}
      - {name: seed, type: u32}
      - {name: delay, type: u32, doc: In microseconds.}
      - {name: nak, type: u8, checks: {max: 3}, doc: The NAK code.}
      - {name: hits, type: u64}

      - {name: guid, type: u64, checks: {min: 1}}
      - {name: lid, type: u32, doc: It is 0 until the port is given a LID.}
      - {name: sm-lid, type: u32}
      - {name: max-width, type: u8, doc: "1, 2, 4, 8 or 12."}
      - {name: max-speed, type: u8, enum: speed}
      - {name: port-state, type: u8, doc: An enum ib_port_state.}
      - {name: phys-state, type: u8, doc: An enum ib_port_phys_state.}
      - {name: width, type: u8, doc: Only while the link is up.}
      - {name: speed, type: u8, enum: speed, doc: Only while the link is up.}

      - {name: cabled, type: u8, doc: Boolean.}
      - {name: ports, type: u8, checks: {min: 1, max: max-ports}}
      - {name: port, type: u8}
      - {name: cable-id, type: u32, doc: Up to 65535.}
      - {name: peer-dev, type: string, checks: {max-len: max-name-len}}
      - {name: peer-port, type: u8}
      - {name: peer-guid, type: u64}
      - {name: peer-version, type: u8, doc: "Of the cable protocol, if it is not ours."}
      - {name: peer-lid, type: u32, doc: "Of a QP's peer, or of the sender of a dropped packet."}

      - {name: ecn, type: u8, checks: {max: 1}, doc: Boolean.}
      - {name: class, type: u8, doc: A traffic class. Its low two bits are ignored.}
      - {name: rate-limit, type: u64, doc: "In bits a second, or 0 for none."}
      - {name: rate-min, type: u64, doc: "In bits a second, or 0 for none."}
      - {name: congested-rate, type: u64, doc: "In bits a second, while CNPs slow the QP."}
      - {name: migration, type: u8, doc: An enum ib_mig_state. It is absent for Migrated.}

      - {name: node-kind, type: u8, enum: node-kind}
      - {name: system-guid, type: u64, checks: {min: 1}}
      - {name: port-guid, type: u64, doc: Of the port that has the LID.}
      - {name: description, type: string, checks: {max-len: max-description}}
      - name: port-guids
        type: binary
        sub-type: u64
        doc: One for each port, or just one for a switch. 0 stands for any.
      - name: lids
        type: binary
        sub-type: u16
        doc: One for each port, or just one for a switch. 0 stands for none.
      - {name: in-fabric, type: u8, checks: {max: 1}, doc: Whether "shca fabric down" removes it.}
      - {name: adaptive, type: u8, checks: {max: 1}, doc: Whether the switch routes adaptively.}
      - {name: bits-per-error, type: u64, doc: 0 stands for no errors.}
      - {name: fec, type: u8, enum: fec}
      - {name: tx-wait, type: u64, doc: Microseconds without credits.}
      - {name: rx-wait, type: u64, doc: "The same at the far end, if that is on this host."}
      - {name: discards, type: u64, doc: "At this end, and at the far end if that is on this host."}
      - name: weight
        type: u32
        checks: {min: 1, max: max-share}
        doc: A virtual port's share of the uplink.

      - {name: framing, type: u8, enum: framing}
      - {name: traits, type: u32, doc: A bit for each enum shca_trait.}
      - {name: offload-failed, type: u8, doc: Whether the interface has spoilt GSO skbs.}
  -
    name: gid
    subset-of: shca
    attributes: [{name: gid-index}, {name: address}, {name: roce-v1}, {name: netdev}]
  -
    name: counter
    subset-of: shca
    doc: A counter, and the last drop that it counted. Only an admin gets the address.
    attributes: [{name: pad}, {name: name}, {name: value}, {name: age}, {name: pkey},
                 {name: qkey}, {name: address}, {name: peer-lid}]
  -
    name: failure
    subset-of: shca
    doc: Why a QP last failed. Only an admin gets the remote memory that the request named.
    attributes: [{name: pad}, {name: cause}, {name: status}, {name: injected}, {name: age},
                 {name: rkey}, {name: va}, {name: length}]

operations:
  enum-name: shca-command
  list:
    -
      name: link-get
      doc: Lists devices, with their settings and addresses.
      attribute-set: shca
      dump:
        pre: shca-nl-dump-start
        request: &subject
          attributes: [dev]
        reply:
          attributes: [dev, port, netdev, roce-v1, active, mtu, pkeys, gid, bursts, answers, ecn,
                       cabled, guid, port-guid, lid, sm-lid, max-width, max-speed, port-state,
                       phys-state, width, speed, offload-failed]
    -
      name: link-set
      doc: |
        Changes a device. The width and speed are for InfiniBand, bursts for both, and the rest
        for RoCE.
      attribute-set: shca
      flags: [uns-admin-perm]
      do:
        request:
          attributes: [dev, bursts, answers, ecn, pkeys, max-width, max-speed]
    -
      name: stat-get
      doc: Lists the counters of each device.
      attribute-set: shca
      dump:
        pre: shca-nl-dump-start
        request: *subject
        reply:
          attributes: [dev, counter]
    -
      name: qp-get
      doc: Lists QPs.
      attribute-set: shca
      dump:
        pre: shca-nl-dump-start
        request: *subject
        reply:
          attributes: [dev, qpn, qp-type, qp-state, port, pid, owner, pkey, qkey, next-psn,
                       address, peer, peer-lid, peer-qpn, mtu, expected-psn, class, migration,
                       acked-psn, window, round-trip, retries, retry-limit, congested-rate,
                       tx-packets, tx-bytes, rx-packets, rx-bytes, retransmitted, rnr-sent,
                       rnr-received, failure]
    -
      name: probe
      doc: |
        Sends an echo request of that length to the address. Without a length it sends a
        Get to the peer's connection manager, with that framing. The socket gets an answer for
        each reply.
      attribute-set: shca
      config-cond: shca-diag
      do:
        request:
          attributes: [dev, gid-index, address, length, sequence, tos, framing]
        reply:
          attributes: [time, traits]
    -
      name: answer
      doc: The reply to a probe. Only that to an echo request has the last four attributes.
      attribute-set: shca
      event:
        attributes: [sequence, time, address, mtu, pkey-matches, tos, tos-back]
    -
      name: capture-start
      doc: The socket gets a frame for each packet, until it stops the capture or is closed.
      attribute-set: shca
      config-cond: shca-diag
      flags: [uns-admin-perm]
      do:
        request: *subject
    -
      name: capture-stop
      doc: Stops this socket's capture. It may be repeated.
      attribute-set: shca
      config-cond: shca-diag
      do:
        reply:
          attributes: [lost]
    -
      name: frame
      doc: A captured packet.
      attribute-set: shca
      event:
        attributes: [time, data]
    -
      name: fault-add
      doc: Injects a fault.
      attribute-set: shca
      config-cond: shca-diag
      flags: [uns-admin-perm]
      do:
        request:
          attributes: [dev, kind, directions, qpn, operations, share, every, limit, seed, delay,
                       nak, status]
    -
      name: fault-get
      doc: Lists the rules.
      attribute-set: shca
      config-cond: shca-diag
      dump:
        pre: shca-nl-dump-start
        request: *subject
        reply:
          attributes: [dev, port, kind, directions, qpn, operations, share, every, limit, seed,
                       delay, nak, status, hits]
    -
      name: fault-clear
      doc: Removes all rules of a device or a cable.
      attribute-set: shca
      config-cond: shca-diag
      flags: [uns-admin-perm]
      do:
        request: *subject
    -
      name: cable-add
      value: 16
      doc: |
        Adds a cable from dev to peer-dev, or to the host with the address peer. A name with no
        port means the first free port, and the default ID is the lowest that is free. It
        fails with EEXIST if a cable exists whose ends fit all that was given.
      attribute-set: shca
      config-cond: shca-ib
      flags: [admin-perm]
      do:
        request:
          attributes: [dev, peer-dev, peer, address, cable-id, max-width, max-speed, rate-limit,
                       delay, bits-per-error, fec]
    -
      name: cable-delete
      doc: Removes the cable at a port.
      attribute-set: shca
      config-cond: shca-ib
      flags: [admin-perm]
      do:
        request: *subject
    -
      name: cable-get
      doc: Lists cables. A remote one has a peer-guid and peer-port while its peer is heard.
      attribute-set: shca
      config-cond: shca-ib
      dump:
        pre: shca-nl-dump-start
        request: *subject
        reply:
          attributes: [dev, port, peer-dev, peer-port, peer, cable-id, address, peer-guid,
                       peer-version, port-state, phys-state, width, speed, max-width, max-speed,
                       rate-limit, delay, bits-per-error, fec, tx-bytes, rx-bytes, tx-wait,
                       rx-wait, discards]
    -
      name: rate-set
      doc: |
        Sets the rates of a QP, of a class, or else of the device, which has no minimum. A rate
        that is not given stays as it is.
      attribute-set: shca
      flags: [uns-admin-perm]
      do:
        request: &rates
          attributes: [dev, qpn, class, rate-limit, rate-min]
    -
      name: rate-get
      doc: Lists each QP, class and device that has a rate.
      attribute-set: shca
      dump:
        pre: shca-nl-dump-start
        request: *subject
        reply: *rates
    -
      name: node-add
      doc: Adds a node. A device needs a netdev. It fails with EEXIST if just that node exists.
      attribute-set: shca
      config-cond: shca-ib
      flags: [admin-perm]
      do:
        request:
          attributes: [dev, node-kind, ports, netdev, guid, system-guid, description, port-guids,
                       lids, max-width, max-speed, in-fabric]
    -
      name: node-delete
      doc: Removes a node. If a kind is given, the node must be of that kind.
      attribute-set: shca
      config-cond: shca-ib
      flags: [admin-perm]
      do:
        request: &node
          attributes: [dev, node-kind]
    -
      name: node-get
      doc: Lists nodes, or those of one kind.
      attribute-set: shca
      config-cond: shca-ib
      dump:
        pre: shca-nl-dump-start
        request: *node
        reply:
          attributes: [dev, node-kind, ports, description, in-fabric, adaptive, guid, port-guid,
                       lid, sm-lid, max-width, max-speed]
    -
      name: switch-set
      doc: Changes a switch.
      attribute-set: shca
      config-cond: shca-ib
      flags: [admin-perm]
      do:
        request:
          attributes: [dev, adaptive]
    -
      name: cable-set
      doc: Changes the cable at a port.
      attribute-set: shca
      config-cond: shca-ib
      flags: [admin-perm]
      do:
        request:
          attributes: [dev, max-width, max-speed, rate-limit, delay, bits-per-error, fec]
    -
      name: vport-add
      doc: Adds a device that shares the cable of the port peer-dev.
      attribute-set: shca
      config-cond: shca-ib
      flags: [admin-perm]
      do:
        request:
          attributes: [dev, peer-dev, guid, weight]
    -
      name: vport-set
      doc: Changes a virtual port, or the parent of some.
      attribute-set: shca
      config-cond: shca-ib
      flags: [admin-perm]
      do:
        request:
          attributes: [dev, weight]
    -
      name: vport-get
      doc: Lists virtual ports and their parents. Only the former have a peer-dev.
      attribute-set: shca
      config-cond: shca-ib
      dump:
        pre: shca-nl-dump-start
        request: *subject
        reply:
          attributes: [dev, port, peer-dev, peer-port, weight, guid, port-guid, lid, sm-lid,
                       max-width, max-speed]
