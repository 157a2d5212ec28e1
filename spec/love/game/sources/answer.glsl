#include "answer.inc"
layout(local_size_x = 1) in;
buffer Result { int result; };
void main() { result = ANSWER; }
