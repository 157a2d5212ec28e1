-- The operations of src/binding/formulas.c, for plain numbers. The compiler makes guards with them that each run
-- tests in C, so the two cannot disagree. They need no device.

---@type fun(operation: string, a: number, b: number): number
return require("computeshader.core").operate
