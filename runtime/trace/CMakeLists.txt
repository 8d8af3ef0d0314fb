target_sources(nestrt_objects PRIVATE text_file.c)
