// What each module says, as read_modules.py finds it. A module is read again only when it has changed, so an edit
// costs one module however many the job imports.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>

#include "base/walk.hpp"
#include "environment/environment.hpp"

namespace envship::project {

struct Fact {
  /// The letters are those that read_modules.py writes.
  enum class Kind : char {
    import = 'i',           ///< `text` is the module, with its dots if relative, and `names` what is taken from it.
    standard_import = 'b',  ///< The same, of a name that the standard library has.
    import_by_name = 'n',   ///< Of some module in the package `text`, whose name is computed.
    first_root = 'f',       ///< sys.path.insert of a path that ends in `text`.
    last_root = 'l',        ///< The same for sys.path.append.
    path = 'p',             ///< A string that may name a file, with `*` for what is computed.
    syntax_error = 's',
    python_2 = '2',  ///< A syntax error that Python 2 would not have seen.
    uses_arrow = 'a',
    edits_path = 'e',
  };

  Kind kind = Kind::import;
  int line = 0;
  bool optional = false;  ///< Guarded or conditional. Of a path: its beginning is computed.
  std::string_view text;
  std::string_view names;
};

class Facts {
 public:
  /// `python` is the interpreter that will run the modules, since its version decides what is valid.
  Facts(fs::path top, const Interpreter& python);

  /// Reads those of the modules that have changed. Their paths are relative to the top.
  void refresh(std::span<const Found> modules);
  /// Of a module that has been refreshed. The texts are valid for as long as this is.
  [[nodiscard]] std::vector<Fact> of(const std::string& path) const;
  /// Keeps what was read for the next command.
  void save() const;

 private:
  struct Known {
    std::uint64_t stamp = 0;
    std::string_view facts;
  };

  fs::path top_;
  std::string python_;
  std::string key_;
  std::deque<std::string> texts_;  ///< What the views in `known_` point into.
  std::unordered_map<std::string_view, Known> known_;
  bool has_news_ = false;
};

}  // namespace envship::project
