return function(value)
  return 2 * value
end
