function love.conf(t)
  t.identity = "computeshader-particles"
  t.window.title, t.window.width, t.window.height = "Particles", 960, 600
  t.modules.audio, t.modules.sound = false, false
end
