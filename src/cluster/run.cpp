#include "cluster/run.hpp"

#include "base/report.hpp"

namespace envship::spark {

int run_here(const Command& submit, const Output& output) {
  bool interrupted = false;
  const int status = run_in_foreground(submit, output.out, output.err, interrupted);
  return interrupted && status <= 1 && output.out ? interrupted_status : status;
}

int poll_until_done(const std::string& job, std::chrono::milliseconds interval,
                    const std::function<std::optional<int>()>& look) {
  constexpr std::chrono::minutes patience(5);
  std::optional<std::chrono::steady_clock::time_point> lost;
  for (;; net::pause(interval)) {
    try {
      if (const auto status = look()) return *status;
      lost.reset();
    } catch (const net::Unreachable& error) {
      const auto now = std::chrono::steady_clock::now();
      if (!lost) report::warn(std::format("{}; still waiting for {}", error.what(), job));
      if (now - lost.emplace(lost.value_or(now)) > patience)
        throw Error("{}", error.what()).hint("{} may still be running, so look before you submit it again", job);
    }
  }
}

int stopping_on_interrupt(const std::function<int()>& follow, const std::function<void()>& stop) {
  try {
    return follow();
  } catch (const Interrupted&) {
    take_interrupt();
    stop();
    return interrupted_status;
  }
}

}  // namespace envship::spark
