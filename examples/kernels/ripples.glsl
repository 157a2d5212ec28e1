// A shader in Shadertoy's form, for live.lua. Drag the mouse to move the second source of ripples.
void mainImage(out vec4 color, in vec2 pixel) {
  vec2 here = pixel / iResolution.y;
  vec2 first = vec2(0.4, 0.7);
  vec2 second = iMouse.xy == vec2(0.0) ? vec2(0.9, 0.4) : iMouse.xy / iResolution.y;
  float height = sin(60.0 * distance(here, first) - 4.0 * iTime) + sin(60.0 * distance(here, second) - 4.0 * iTime);
  color = vec4(mix(vec3(0.02, 0.1, 0.3), vec3(0.6, 0.9, 1.0), 0.5 + 0.25 * height), 1.0);
}
