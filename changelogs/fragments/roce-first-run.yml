---
breaking_changes:
  - >-
    roce_mesh - in a ring, ranks follow the cables, as NCCL needs. If the inventory does not list the hosts in cable
    order, ``site.yml`` prints the new ranks and rewrites the peer maps. Launch each host with its ``MESHFLEET_RANK``
    from ``roce.env``, or list the hosts in the printed order.
  - >-
    roce_mesh - a ring of four gets the settings of stock NCCL, 2.30.7 or later. To keep those of sparkring's patched
    build, name it in ``roce_mesh_nccl_library``, or set them in ``roce_mesh_environment``.
minor_changes:
  - roce_mesh - a working network file of the vendor's or the user's is used at any MTU on which both ends agree. Relays need 4200.
  - roce_mesh - ``roce_mesh_take_over`` sets network files aside until removal.
  - roce_mesh - rings of five to eight hosts, and ``roce_mesh_relays`` to leave a ring of four without relays. The filters take ``relays``.
  - roce_mesh - ``roce_mesh_environment`` overrides NCCL's settings, and ``roce_mesh_mtu`` sets the ports' MTU.
  - roce_mesh - ``roce.env`` has ``MESHFLEET_RANK``, so the next ``site.yml`` restarts Ray nodes on a fabric once they are idle.
  - roce_mesh - ``verify.yml`` runs an all-reduce where the hosts have GPUs and torch.
bugfixes:
  - roce_mesh - every ring gets all the settings that stock NCCL needs.
  - roce_mesh - NetworkManager's automatic profile gives way also once it has been saved.
  - roce_mesh - a switch without jumbo frames is named, where a cable was blamed.
  - roce_mesh - a kernel without the steering mode ``hmfs`` or tc's modules is reported before any change, with all other refusals.
