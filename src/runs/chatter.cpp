#include "runs/chatter.hpp"

namespace envship::runs {
namespace {

constexpr std::size_t longest_line = 1 << 16;

/// In `shape`, a 0 stands for any digit.
bool starts_like(std::string_view line, std::string_view shape) {
  return line.size() >= shape.size() &&
         std::ranges::equal(line.substr(0, shape.size()), shape,
                            [](char is, char wanted) { return wanted == '0' ? is >= '0' && is <= '9' : is == wanted; });
}

/// Such as "yarn.Client:". Python's usual log lines have the same time and level as Hadoop's, but no class after them.
bool starts_with_java_logger(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(' '));
  return name.ends_with(':') && std::isupper(static_cast<unsigned char>(name[name.rfind('.') + 1])) != 0;
}

bool is_said_at_every_start(std::string_view line) {
  if (!log_level_of(line).empty()) {
    return contains_any(line, {"Unable to load native-hadoop library", "resolves to a loopback address",
                               "Set SPARK_LOCAL_IP if you need", "Service 'SparkUI' could not bind",
                               "short-circuit local reads feature cannot be used"});
  }
  return starts_with_any(
      line, {"Using Spark's default log4j profile", "Setting default log level to", "To adjust logging level use",
             "WARNING: Using incubator modules", "WARNING: package sun.security.action not in java.base"});
}

bool is_java_frame(std::string_view line) {
  line = trim(line, "\r\n");
  if (!line.starts_with('\t')) return false;
  line = trim(line);
  return (line.starts_with("at ") && line.contains('(')) || (line.starts_with("... ") && line.ends_with(" more"));
}

}  // namespace

std::string_view log_level_of(std::string_view line) {
  // Spark's own pattern, Hadoop's, and the JSON of Spark 4's structured logging.
  for (const std::string_view stamp :
       {"00/00/00 00:00:00 ", "0000-00-00 00:00:00,000 ", R"({"ts":"0000-00-00T00:00:00.000Z","level":")"}) {
    if (!starts_like(line, stamp)) continue;
    const std::string_view rest = line.substr(stamp.size());
    const std::string_view level = rest.substr(0, rest.find_first_of(" \""));
    const bool is_of_java = !stamp.starts_with("0000") || starts_with_java_logger(trim(rest.substr(level.size())));
    if (is_of_java && one_of(level, {"TRACE", "DEBUG", "INFO", "WARN", "ERROR"})) return level;
  }
  return "";
}

bool ChatterFilter::is_chatter(std::string_view line) {
  // Such as the fields of YARN's report, each on a line of its own.
  const bool continues = in_hidden_message_ && line.starts_with("\t ");
  in_hidden_message_ =
      continues || one_of(log_level_of(line), {"TRACE", "DEBUG", "INFO"}) || is_said_at_every_start(line);
  return in_hidden_message_ || is_java_frame(line);
}

void ChatterFilter::take(std::string_view bytes) {
  pending_ += bytes;
  std::string shown;
  std::size_t start = 0;
  // A progress bar ends each of its states with a carriage return.
  for (std::size_t end = 0; (end = pending_.find_first_of("\r\n", start)) != std::string::npos; start = end + 1) {
    const std::string_view line = std::string_view(pending_).substr(start, end + 1 - start);
    if (!is_chatter(line)) shown += line;
  }
  pending_.erase(0, start);
  if (!shown.empty()) next_(shown);
  if (pending_.size() > longest_line) finish();
}

void ChatterFilter::finish() {
  if (const std::string line = std::exchange(pending_, ""); !line.empty() && !is_chatter(line)) next_(line);
}

}  // namespace envship::runs
