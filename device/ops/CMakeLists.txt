nesti_add_device_sources(${NESTI_PORTABLE_OPS} merge_sort.cu spread.cu team_linear.cu)
nesti_add_launcher_sources(device_linear.cu device_sort.cu)
