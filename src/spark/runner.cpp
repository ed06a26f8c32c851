#include "spark/runner.hpp"

namespace envship::spark {

int run_here(const Command& submit, const Output& output) {
  bool interrupted = false;
  const int status = run_in_foreground(submit, output.out, output.err, interrupted);
  return interrupted && status <= 1 && output.out ? interrupted_status : status;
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
