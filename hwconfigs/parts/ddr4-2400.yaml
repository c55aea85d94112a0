kind: dram
description: DDR4-2400, 16 GiB, one 64-bit channel with two ranks of 8 Gb x8 devices
source: DRAMsim3 (commit 2981759), DDR4_8Gb_x8_2400.ini
channels: 1
ranks: 2
bank_groups: 4
banks_per_group: 4
rows: 65536
columns: 1024
bus_bits: 64
device_bits: 8
burst_length: 8
tck: 0.83 ns
row_policy: open
address_mapping:
  value: rorababgcoch
  source: DRAMsim3's mapping, with the channel moved to the lowest bits so that a stream uses every channel
request_queue: 32
bank_queue: 8
idle_drain_writes: {value: 9, source: DRAMsim3's controller}
row_hit_cap: {value: 4, source: DRAMsim3's controller}
timing:
  cl: 17
  cwl: 12
  trcd: 17
  trp: 17
  tras: 39
  trtp: 9
  twr: 18
  tccd_s: 4
  tccd_l: 6
  trrd_s: 4
  trrd_l: 6
  twtr_s: 3
  twtr_l: 9
  tfaw: 26
  trtrs: 1
  tppd: 0
  trfc: 420
  trefi: 9360
itemised:
  vdd: 1.2 V
  idd0: 48 mA
  idd2n: 34 mA
  idd3n: 43 mA
  idd4r: 135 mA
  idd4w: 123 mA
  idd5ab: 250 mA
