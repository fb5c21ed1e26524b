"""embed.py EXAMPLE HEADER FILE...: joins OpenCL files into examples::EXAMPLE::opencl_source."""

import sys
from pathlib import Path

example, header, *files = sys.argv[1:]
source = "".join(f'#line 1 "{Path(file).name}"\n{Path(file).read_text()}' for file in files)
Path(header).write_text(f"""#pragma once

namespace examples::{example} {{
inline constexpr const char* opencl_source = R"opencl({source})opencl";
}}
""")
