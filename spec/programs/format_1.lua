-- One program as release 0.1.0 saved it. A driver's own bytes hold for that driver alone, so in their place is the
-- text that the release gave the driver. Never change this file: users' binaries do not change.
-- luacheck: no max line length
return {
  cl = {
    name = "painter",
    flags = "-cl-kernel-arg-info ",
    interfaces = table.concat({
      "{i1:{s4:names5:paints5:slots{i1:{s9:data_typet5:floats10:dimensionsi0:s11:is_constant-s4:kinds6:",
      "buffers4:names6:results5:reads+s4:types6:float*s6:writes+}i2:{s9:data_typet3:ints10:dimensionsi0",
      ":s11:is_constant+s4:kinds6:buffers4:names5:tables5:reads+s4:types4:int*s6:writes-}i3:{s9:data_ty",
      "pe<s6:fields{i1:{s4:names4:gains4:typet5:float}i2:{s4:names5:shifts4:typet4:vec3}i3:{s4:names5:s",
      "tepss4:type<s5:counti2:s7:elementt3:ints4:kinds5:arrays4:names6:int[2]}}}s4:kinds6:structs4:name",
      "s8:Settings}s10:dimensionsi0:s11:is_constant-s4:kinds5:values4:names8:settingss5:reads+s4:types8",
      ":Settingss6:writes-}i4:{s5:classs4:uints10:dimensionsi2:s11:is_constant-s4:kinds5:images4:names7",
      ":pictures5:reads+s4:types9:image2d_ts6:writes-}}}}",
    }),
    text = [=[
#line 1 "<defines>"
#line 1 "cs_source"
typedef struct { float gain; float3 shift; int steps[2]; } Settings;
kernel void paint(global float *result, constant int *table, Settings settings, read_only image2d_t picture) {
  float sum = settings.gain * read_imageui(picture, (int2)(0)).x + settings.shift.z;
  for (int i = 0; i < settings.steps[1]; i++) sum += table[i];
  result[get_global_id(0)] = sum;
}
]=],
  },
  gl = {
    name = "painter",
    flags = " ",
    interfaces = table.concat({
      "{i1:{s12:declarations{i1:{s5:blocks3:Outs7:lengths{}s7:members{i1:{s7:lengths{i1:-}s4:names6:val",
      "uess10:qualifiers{}s9:type_names5:float}}s4:names6:results10:qualifiers{s7:bindingi0:s6:buffer+}",
      "s9:type_names3:Out}i2:{s5:blocks5:Tables7:lengths{}s7:members{i1:{s7:lengths{i1:-}s4:names5:tabl",
      "es10:qualifiers{}s9:type_names3:int}}s10:qualifiers{s6:buffer+s8:readonly+}s9:type_names5:Table}",
      "i3:{s7:lengths{}s4:names8:settingss10:qualifiers{s7:uniform+}s4:type<s6:fields{i1:{s4:names4:gai",
      "ns4:typet5:float}i2:{s4:names5:shifts4:typet4:vec3}i3:{s4:names5:stepss4:type<s5:counti2:s7:elem",
      "entt3:ints4:kinds5:arrays4:names6:int[2]}}}s4:kinds6:structs4:names8:Settings}s9:type_names8:Set",
      "tings}i4:{s7:lengths{}s4:names7:pictures10:qualifiers{s5:r32ui+s8:readonly+s7:uniform+}s9:type_n",
      "ames8:uimage2D}}s4:names4:mains12:whole_groups-}}",
    }),
    text = [=[
#version 430
#line 9000000
#define main cs_main
#line 1
layout(std430) buffer; layout(local_size_x = 4) in;
struct Settings { float gain; vec3 shift; int steps[2]; };
layout(binding = 0) buffer Out { float values[]; } result;
readonly buffer Table { int table[]; };
uniform Settings settings;
layout(r32ui) readonly uniform uimage2D picture;
void main() {
  float sum = settings.gain * imageLoad(picture, ivec2(0)).x + settings.shift.z;
  for (int i = 0; i < settings.steps[1]; i++) sum += table[i];
  result.values[gl_GlobalInvocationID.x] = sum;
}
#undef main
uniform uvec4 cs_size;
layout(std430) buffer cs_report { uint cs_report_words[]; };
void main() {
  if ((gl_WorkGroupSize.x == 1u || gl_GlobalInvocationID.x < cs_size.x) && (gl_WorkGroupSize.y == 1u || gl_GlobalInvocationID.y < cs_size.y) && (gl_WorkGroupSize.z == 1u || gl_GlobalInvocationID.z < cs_size.z)) cs_main();
  uint cs_turns = 0u;
  for (uint cs_left = 2u + (cs_size.w >> 31); cs_left != 0u; cs_left--) cs_turns++;
  if (cs_turns < 2u && atomicExchange(cs_report_words[0], 1u) == 0u) cs_report_words[2] = cs_size.w;
}
]=],
  },
}
