function love.conf(t)
  t.identity = "computeshader-spec"
  t.gammacorrect = os.getenv("GAMMA_CORRECT") ~= nil
  t.window.width, t.window.height, t.window.vsync = 64, 64, 0
  t.modules.audio, t.modules.sound, t.modules.joystick = false, false, false
end
