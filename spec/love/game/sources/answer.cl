#include "answer.inc"
kernel void answer(global int *result) { *result = ANSWER; }
