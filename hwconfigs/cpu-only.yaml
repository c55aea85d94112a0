description: One Cortex-A57 core and LPDDR4, with no accelerator

core:
  part: cortex-a57
  memory: dram

dram:
  part: lpddr4-2400
