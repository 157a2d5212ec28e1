function love.conf(t)
  t.identity = "computeshader-world"
  t.window.title, t.window.width, t.window.height = "World", 960, 600
  t.modules.audio, t.modules.sound = false, false
end
