local kernels = require "spec.support.kernels"
local queries = require "computeshader.opencl.queries"
local support = require "spec.support"

local raises = support.raises

-- What `clinfo --raw` says of the device and of its platform, by name in lower case.
local function clinfo(gpu)
  local output, status = support.shell("clinfo --raw")
  assert.equal(0, status, output)
  local platforms, devices = {}, {}
  for line in output:gmatch("[^\n]+") do
    local owner, key, value = line:match("^(%S*)%s+CL_(%S+)%s*(.-)%s*$")
    if owner == "" then
      platforms[#platforms + 1] = key == "PLATFORM_NAME" and {} or nil
      platforms[#platforms][key:lower():gsub("^platform_", "")] = value
    elseif owner and owner:find("%d%]$") and not key:find("^KERNEL") then
      devices[#devices + 1] = key == "DEVICE_NAME" and {} or nil
      devices[#devices][key:lower():gsub("^device_", "")] = value
    end
  end
  local function find(list, name)
    for _, each in ipairs(list) do
      if each.name == name:match("^%s*(.-)%s*$") then
        return each
      end
    end
    error("clinfo does not list " .. name)
  end
  return find(devices, gpu.name), find(platforms, gpu:platform_info("name"))
end

local function split(text, pattern, convert)
  local list = {}
  for word in text:gmatch(pattern) do
    list[#list + 1] = (convert or tostring)(word)
  end
  return list
end

local function version(hex)
  local packed = tonumber(hex)
  return ("%d.%d.%d"):format(
    math.floor(packed / 0x400000),
    math.floor(packed % 0x400000 / 4096),
    packed % 4096
  )
end

local FLAG_PREFIXES = {
  "device_type",
  "fp",
  "queue",
  "exec",
  "device_atomic",
  "device_svm",
  "device_queue",
  "device_affinity_domain",
  "device_partition_by",
  "device_partition",
}

local function flag(word)
  for _, prefix in ipairs(FLAG_PREFIXES) do
    word = word:gsub("^CL_" .. prefix:upper() .. "_", "")
  end
  return (word:gsub("^CL_", ""):gsub("^AFFINITY_DOMAIN$", "affinity"):lower())
end

-- clinfo's text, in the form that `gpu:info` promises.
local function expected(form, text)
  if form == nil then
    return tonumber(text)
  elseif form == "text" then
    return text
  elseif form == "boolean" then
    return text == "CL_TRUE"
  elseif form == "sizes" then
    return split(text, "%S+", tonumber)
  elseif form == "words" then
    return split(text, "[^%s;]+")
  elseif form == "version" then
    return version(text:match("^%S+"))
  elseif form == "versions" then
    return split(text, "%S.-:0x?%x*", function(entry)
      return { name = entry:match("^(.*):"), version = version(entry:match(":(%w+)$")) }
    end)
  elseif form == "cache" or form == "local_memory" then
    return flag(text)
  end
  local set = {}
  for _, word in ipairs(form == "word_set" and split(text, "%S+") or split(text, "CL_[%w_]+", flag)) do
    set[word] = word ~= "none" and word ~= "names_intel" or nil
  end
  return set
end

-- They change from one moment to the next, or clinfo gives them in words of its own.
local INCOMPARABLE = { global_free_memory_amd = true, topology_amd = true, partition_type = true }

local function compare(groups, listed, ask)
  local ours, theirs, count = {}, {}, 0
  for _, group in pairs(groups) do
    for name, query in pairs(group) do
      local ok, value = pcall(ask, name)
      assert.is_true(ok or value:find("unsupported error") ~= nil, tostring(value))
      if listed[name] and not listed[name]:find("^<") and not INCOMPARABLE[name] then
        ours[name] = type(value) == "string" and value:match("^%s*(.-)%s*$") or value
        theirs[name], count = expected(query[2], listed[name]), count + 1
      end
    end
  end
  for name in pairs(theirs) do
    if name == "double_fp_config" or name == "half_fp_config" then
      ours[name].correctly_rounded_divide_sqrt = nil -- clinfo shows it for single precision alone
    end
    assert.same(theirs[name], ours[name], name)
  end
  return count
end

support.on_backend("cl", "queries", function(gpu)
  it("agree with clinfo", function()
    local device, platform = clinfo(gpu)
    -- PoCL works its sizes out from the memory that is free as it starts.
    if gpu.type == "cpu" then
      assert.near(1, gpu:info("global_mem_size") / tonumber(device.global_mem_size), 0.5)
      device.global_mem_size = nil
    end
    assert.is_true(compare(queries.device, device, function(name)
      return gpu:info(name)
    end) >= 70)
    assert.is_true(compare(queries.platform, platform, function(name)
      return gpu:platform_info(name)
    end) >= 6)
  end)

  it("cover every number that OpenCL 3.0 gives a device query", function()
    local known = {}
    for _, group in pairs(queries.device) do
      for _, query in pairs(group) do
        known[query[1]] = true
      end
    end
    for code = 0x1000, 0x1072 do
      local is_reserved = code == 0x105F or code >= 0x106A and code <= 0x106E
      assert.equal(not is_reserved or nil, known[code], ("0x%X"):format(code))
    end
  end)

  it("give names and objects for the driver's handles", function()
    assert.equal(gpu:platform_info("name"), gpu:info("platform"))
    assert.is_nil(gpu:info("parent_device"))
    assert.same({}, gpu:info("partition_type"))
  end)

  it("describe a kernel", function()
    local kernel = gpu:program(kernels.reverse_groups):kernel()
    assert.same({ "reverse", 1 }, { kernel:info("function_name"), kernel:info("num_args") })
    assert.same({ 4, 1, 1 }, kernel:info("compile_work_group_size"))
    assert.matches("reqd_work_group_size", kernel:info("attributes"))
    assert.is_true(kernel:info("local_mem_size") >= 16)
    assert.is_true(kernel:info("private_mem_size") >= 0)
    assert.is_true(kernel:info("work_group_size") >= 4)
    assert.is_true(kernel:info("preferred_work_group_size_multiple") >= 1)
  end)

  it("suggest the nearest name", function()
    raises("argument", 'did you mean "max_compute_units"', function()
      gpu:info("CL_DEVICE_MAX_COMPUTE_UNITS")
    end)
    raises("argument", 'did you mean "version"', function()
      gpu:platform_info("verison")
    end)
    raises("argument", "unknown query nil", function()
      gpu:info()
    end)
  end)

  it("name the extension that is lacking", function()
    local name, needs = "warp_size_nv", "cl_nv_device_attribute_query"
    if gpu.extensions[needs] then
      assert.equal(32, gpu:info(name))
      name, needs = "simd_width_amd", "cl_amd_device_attribute_query"
    end
    raises("unsupported", { name, needs }, function()
      gpu:info(name)
    end)
  end)
end)

support.on_backend("gl", "queries", function(gpu)
  it("need OpenCL", function()
    raises("unsupported", 'cs.open("cl")', function()
      gpu:info("name")
    end)
    raises("unsupported", 'cs.open("cl")', function()
      gpu:program(kernels.saxpy):kernel():info("num_args")
    end)
  end)
end)
