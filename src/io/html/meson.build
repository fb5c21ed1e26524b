html_sources = files(
  'bar_map.cpp',
  'grid_map.cpp',
  'histogram.cpp',
  'mark.cpp',
  'markup.cpp',
  'page.cpp',
  'report_page.cpp',
  'ruler.cpp',
  'size_plot.cpp',
  'survey.cpp',
)
