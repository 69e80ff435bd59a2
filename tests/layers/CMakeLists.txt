add_test(NAME layers COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py ${TROUPE_LAYERS})
