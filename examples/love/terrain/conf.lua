function love.conf(t)
  t.identity = "computeshader-terrain"
  t.window.title, t.window.width, t.window.height = "Terrain", 960, 600
  t.modules.audio, t.modules.sound = false, false
end
