target_sources(nestrt_objects PRIVATE query.c query_data.c rank.c result.c)
target_sources(nestrt_objects PRIVATE cpu.c)
target_sources(nestrt_objects PRIVATE device_rank.c)
