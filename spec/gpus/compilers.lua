-- Compilers that need no device. Each checks the sources in a folder, and says whether there were some and all passed.
local support = require "spec.support"

local compilers = {}

---@param command string for `sh`, with the file as $0
local function compile_all(title, folder, files, command)
  local started = os.time()
  local job = ('if log=$(%s 2>&1); then echo passed; else printf "FAIL %%s\\n%%s\\n" "$PWD/$0" "$log"; fi'):format(
    command
  )
  local output = support.shell(
    ("cd %s && find . -name '%s' | xargs -r -n 1 -P $(nproc) sh -c %s"):format(
      support.quote(folder),
      files,
      support.quote(job)
    )
  )
  local rest, passed = output:gsub("%f[^\n%z]passed\n", "")
  local _, failed = rest:gsub("%f[^\n%z]FAIL ", "")
  io.write(
    rest,
    ("%d successes / %d failures / 0 errors in %s : %d seconds\n"):format(
      passed,
      failed,
      title,
      os.time() - started
    )
  )
  return passed > 0 and rest == ""
end

-- The reference compiler keeps to the specification, where Mesa and NVIDIA let much pass. Mesa names the files.
function compilers.glslang(folder)
  return compile_all("glslang", folder, "CS_*.glsl", 'glslangValidator -l -S comp "$0"')
end

-- Intel's GPU compiler, for the Xe graphics of its laptops, which have no `double`.
function compilers.ocloc(folder)
  local command = 'LD_LIBRARY_PATH="$SPEC_OCLOC_PREFIX/usr/lib/x86_64-linux-gnu" "$SPEC_OCLOC_PREFIX/usr/bin/ocloc" '
    .. 'compile -device tgllp -file "$0" -out_dir "$0.out" -options -cl-kernel-arg-info && rm -r "$0.out"'
  return compile_all("ocloc", folder, "*.cl", command)
end

return compilers
