std = "min"
max_line_length = 120
max_comment_line_length = false
exclude_files = { "build" }
read_globals = { "unpack", "jit", "bit", table = { fields = { "unpack" } } }

files["spec"] = {
  std = "+busted",
  read_globals = { math = { fields = { "maxinteger", "mininteger" } }, package = { fields = { "searchpath" } } },
}
files["**/love*"] = { std = "+love" }
files["**/love*/**"] = { std = "+love" }
