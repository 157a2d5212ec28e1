std = "min"
max_line_length = 120
max_comment_line_length = false
exclude_files = { "build", ".gpu" }
read_globals = { "unpack", "jit", "bit", table = { fields = { "unpack" } } }

files["spec"] = { std = "+busted" }
files["**/love*"] = { std = "+love" }
files["**/love*/**"] = { std = "+love" }
