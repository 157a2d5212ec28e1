function love.conf(t)
  t.identity = "computeshader é дом 地図" -- as a player's name may be, in the path of the save directory
  t.window.width, t.window.height, t.window.vsync = 160, 160, 0
  t.modules.audio, t.modules.sound, t.modules.joystick = false, false, false
end
