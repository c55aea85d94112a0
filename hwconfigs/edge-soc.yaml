description: The units of edge-pcie on one chip
extends: edge-pcie

link:
  kind: on-chip-link
  source: assumed
  clock: 1 GHz
  width: 16 B/cycle
  round_trip: 40 ns
  itemised:
    bit: 0.5 pJ
    idle: 10 mW
    area: 0.2 mm2
