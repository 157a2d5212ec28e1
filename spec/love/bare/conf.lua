function love.conf(t)
  t.window, t.modules.graphics, t.modules.window = nil, false, false
  t.modules.audio, t.modules.sound, t.modules.joystick = false, false, false
end
